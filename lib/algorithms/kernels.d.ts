// scripts/bundle.js puts the text of each kernel file into dist/.
declare module '*.cl' {
  const text: string;
  export default text;
}
