export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const summarize = (values) => ({
  median: median(values),
  min: Math.min(...values),
  max: Math.max(...values),
});
