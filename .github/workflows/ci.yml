name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        node: [20, 22, 24]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - run: npm test

  prebuild:
    strategy:
      matrix:
        include:
          - { os: macos-14, target: darwin-arm64 }
          - { os: windows-2022, target: win32-x64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: KhronosGroup/OpenCL-Headers
          ref: v2024.10.24
          path: .tools/opencl-headers
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm run build
        env:
          OPENCL_HEADERS: ${{ github.workspace }}/.tools/opencl-headers
      - run: node --input-type=module -e "import 'opencl-napi'"
      - run: mkdir -p "prebuilds/$TARGET" && cp build/Release/opencl.node "prebuilds/$TARGET/"
        env:
          TARGET: ${{ matrix.target }}
      # The build on Windows only shows that MSVC takes the source.
      - if: runner.os == 'macOS'
        uses: actions/upload-artifact@v4
        with:
          name: prebuild-${{ matrix.target }}
          path: prebuilds

  pack:
    needs: [test, prebuild]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v4
        with:
          pattern: prebuild-*
          path: prebuilds
          merge-multiple: true
      # Packing adds the Linux and Windows prebuilds.
      - run: npm run test:package && npm pack
      - uses: actions/upload-artifact@v4
        with:
          name: tarball
          path: opencl-napi-*.tgz
