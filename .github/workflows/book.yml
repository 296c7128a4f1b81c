name: book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      publish:
        description: Publish the book to GitHub Pages
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  test:  # every check, on the oldest Python
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0  # the package is also installed from this clone's git URL
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/splitting-imbalanced-data
          key: data-${{ hashFiles('notebooks/studies/registry.csv') }}
      - run: .ci/run
        env:
          BOOK_URL: ${{ vars.BOOK_URL }}
          CHROMIUM: google-chrome
          PYTEST_ARGS: --no-skips
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  newest:  # the README's commands, on the newest Python
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            data: ~/.cache/splitting-imbalanced-data
          - os: macos-latest
            data: ~/Library/Caches/splitting-imbalanced-data
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
          check-latest: true
      - uses: actions/cache@v5
        with:
          path: ${{ matrix.data }}
          key: data-${{ runner.os }}-${{ hashFiles('notebooks/studies/registry.csv') }}
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: make book
      - run: make test test-slow PYTEST_ARGS=--no-skips

  publish:
    if: inputs.publish
    needs: [test, newest]
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
