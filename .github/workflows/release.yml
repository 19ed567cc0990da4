# Builds, signs and drafts a release for each tag. docs/developer/releasing.md lists the secrets.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

env:
  NODE_VERSION: '26'
  PICKET_PUBLISHER: ${{ vars.PICKET_PUBLISHER }}
  RELEASES_URL: ${{ github.api_url }}/repos/${{ github.repository }}/releases/latest

defaults:
  run:
    shell: bash

jobs:
  # The Windows installers carry the very Node and native modules that pass here.
  windows-inputs:
    runs-on: windows-2022
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ env.NODE_VERSION }}
      - run: npm ci
      - run: npm test
      - name: Collect Node and the native modules
        run: |
          node=$(node -p 'path.dirname(process.execPath)')
          mkdir -p inputs/node_modules
          cp "$node/node.exe" "$node/LICENSE" inputs/
          cp -r node_modules/{koffi,@koromix} inputs/node_modules/
      - uses: actions/upload-artifact@v4
        with:
          name: windows-inputs
          path: inputs

  windows:
    needs: windows-inputs
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ env.NODE_VERSION }}
      - run: sudo apt-get update && sudo apt-get install -y wixl msitools nsis osslsigncode
      - run: npm ci && npm pkg set "releasesUrl=$RELEASES_URL"
      - uses: actions/download-artifact@v4
        with:
          name: windows-inputs
          path: ${{ runner.temp }}/inputs
      - run: npm run package -- --release --windows-inputs "$RUNNER_TEMP/inputs" msi nsis
        env:
          PICKET_AUTHENTICODE_CERTIFICATE: ${{ secrets.PICKET_AUTHENTICODE_CERTIFICATE }}
          PICKET_AUTHENTICODE_KEY: ${{ secrets.PICKET_AUTHENTICODE_KEY }}
          PICKET_AUTHENTICODE_PASSWORD: ${{ secrets.PICKET_AUTHENTICODE_PASSWORD }}
          PICKET_TIMESTAMP_URL: ${{ vars.PICKET_TIMESTAMP_URL }}
      - uses: actions/upload-artifact@v4
        with:
          name: installers-windows
          path: release/picket-*

  linux:
    # The packages need a C library as new as this machine's.
    runs-on: ubuntu-22.04
    environment: release
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ env.NODE_VERSION }}
      - run: sudo apt-get update && sudo apt-get install -y rpm apt-utils
      - run: npm ci && npm pkg set "releasesUrl=$RELEASES_URL"
      - run: npm test
      - run: npm run package -- --release deb rpm
        env:
          PICKET_GPG_KEY: ${{ secrets.PICKET_GPG_KEY }}
          PICKET_GPG_PASSPHRASE: ${{ secrets.PICKET_GPG_PASSPHRASE }}
      - uses: actions/upload-artifact@v4
        with:
          name: installers-linux
          path: release/picket-*

  macos:
    strategy:
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    environment: release
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ env.NODE_VERSION }}
      - run: npm ci && npm pkg set "releasesUrl=$RELEASES_URL"
      - run: npm test
      - name: Put the certificates in a keychain
        env:
          CERTIFICATES: ${{ secrets.APPLE_CERTIFICATES }}
          PASSWORD: ${{ secrets.APPLE_CERTIFICATES_PASSWORD }}
          API_KEY: ${{ secrets.APPLE_API_KEY }}
        run: |
          cd "$RUNNER_TEMP"
          keychain=$PWD/release.keychain-db
          base64 --decode <<<"$CERTIFICATES" >certificates.p12
          echo "$API_KEY" >notary.p8
          security create-keychain -p "$PASSWORD" "$keychain"
          security set-keychain-settings "$keychain"
          security unlock-keychain -p "$PASSWORD" "$keychain"
          security import certificates.p12 -k "$keychain" -P "$PASSWORD" -A
          security set-key-partition-list -S apple-tool:,apple: -s -k "$PASSWORD" "$keychain" >/dev/null
          security list-keychains -d user -s "$keychain"
      - run: npm run package -- --release dmg pkg
        env:
          CSC_NAME: ${{ vars.CSC_NAME }}
          APPLE_API_KEY: ${{ runner.temp }}/notary.p8
          APPLE_API_KEY_ID: ${{ secrets.APPLE_API_KEY_ID }}
          APPLE_API_ISSUER: ${{ secrets.APPLE_API_ISSUER }}
      - uses: actions/upload-artifact@v4
        with:
          name: installers-${{ matrix.runner }}
          path: release/picket-*

  publish:
    needs: [windows, linux, macos]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ env.NODE_VERSION }}
      - name: The tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: npm ci
      - uses: actions/download-artifact@v4
        with:
          pattern: installers-*
          merge-multiple: true
          path: release
      - run: npm run package -- --release index
        env:
          PICKET_GPG_KEY: ${{ secrets.PICKET_GPG_KEY }}
          PICKET_GPG_PASSPHRASE: ${{ secrets.PICKET_GPG_PASSPHRASE }}
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md release/*
        env:
          GH_TOKEN: ${{ github.token }}
