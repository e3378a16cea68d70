name: Publish the report
description: Put the latest run's summary on the run's page, and upload its folder without weights.
inputs:
  name:
    description: The artifact's name.
    required: true
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        if [ -f reports/latest/summary.md ]; then
          cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
        fi
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: |
          reports/2*
          !reports/**/*.pd*
          !reports/**/*.onnx
          !reports/**/*.mdb
