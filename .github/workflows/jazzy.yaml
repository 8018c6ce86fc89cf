name: Official Jazzy

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    env:
      COMPOSE_FILE: docker/compose.yaml
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Make room for PyTorch
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet

      - name: Build the images
        run: docker compose build sim test

      - name: Load the launch file
        run: docker compose run --rm sim --show-args

      - name: Import what the tests would skip without
        run: |
          for module in cv_bridge moveit.planning pyzbar.pyzbar selenium; do
            docker compose run --rm test python -c "import $module"
          done

      - name: Run every test
        run: docker compose run --rm test
