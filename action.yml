name: buildprof
description: Record a build, keep the trace, and tell whether it got slower and why
branding:
  icon: activity
  color: blue

inputs:
  command:
    description: The build, as lines of Bash
    required: true
  artifact-name:
    description: The name of the uploaded artifact; give each job of a matrix its own
    default: buildprof
  retention-days:
    description: How long to keep the artifact; 0 is the repository's setting
    default: "0"
  baseline:
    description: >-
      What to compare with: a branch whose latest successful runs of this workflow have the
      artifact, or the path of a recording or a directory of them, such as ./history
    default: ""
  store:
    description: >-
      The history to add to, and without a baseline to compare with: "cache" for one in GitHub's
      cache, the path of a file that lasts, or the address of a ClickHouse server
    default: ""
  store-user:
    description: The user for a ClickHouse server
    default: ""
  store-password:
    description: That user's password
    default: ""
  fail-on:
    description: Gates such as cpu=5, separated by spaces, commas or lines; one that cannot be judged fails
    default: ""
  comment:
    description: Whether to keep a comment with the result on the pull request, true or false
    default: "true"
  token:
    description: >-
      Needs "actions" set to read for the artifacts of a baseline branch, and "pull-requests" set to
      write for the comment
    default: ${{ github.token }}

outputs:
  recording:
    description: The path of the recording
    value: ${{ steps.record.outputs.recording }}
  verdict:
    description: slower, faster, same or inconclusive; empty if there was nothing to compare with
    value: ${{ steps.compare.outputs.verdict }}

# Inputs reach the script through the environment only, so that none is ever taken for shell text.
runs:
  using: composite
  steps:
    - name: Download buildprof
      id: download
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" download'

    - name: Restore buildprof
      if: ${{ steps.download.outputs.key != '' }}
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/buildprof-action
        key: ${{ steps.download.outputs.key }}

    - name: Build buildprof
      id: install
      if: ${{ steps.download.outputs.key != '' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" install'

    # Now, since the build that follows may fail, or change it.
    - name: Save buildprof
      if: ${{ steps.install.outputs.built == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/buildprof-action
        key: ${{ steps.download.outputs.key }}

    - name: Record the build
      id: record
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" record'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}

    - name: Restore the history
      if: ${{ !cancelled() && steps.record.outputs.recording != '' && inputs.store == 'cache' }}
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/buildprof-history
        key: ${{ steps.record.outputs.cache-prefix }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.record.outputs.cache-prefix }}

    - name: Compare and summarise
      id: compare
      if: ${{ !cancelled() && steps.record.outputs.recording != '' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" compare'
      env:
        INPUT_RECORDING: ${{ steps.record.outputs.recording }}
        INPUT_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_STORE_USER: ${{ inputs.store-user }}
        INPUT_STORE_PASSWORD: ${{ inputs.store-password }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        GH_TOKEN: ${{ inputs.token }}

    # A pull request saves none, or its next run would get that copy and not its base branch's.
    - name: Save the history
      if: ${{ !cancelled() && steps.compare.outputs.stored == 'true' && inputs.store == 'cache' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/buildprof-history
        key: ${{ steps.record.outputs.cache-prefix }}${{ github.run_id }}-${{ github.run_attempt }}

    - name: Upload the recording
      if: ${{ always() && steps.record.outputs.recording != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.record.outputs.folder }}
        retention-days: ${{ inputs.retention-days }}
        overwrite: true

    - name: Comment on the pull request
      if: ${{ !cancelled() && steps.compare.outputs.result != '' && github.event.pull_request.number && inputs.comment == 'true' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" comment'
      env:
        INPUT_RESULT: ${{ steps.compare.outputs.result }}
        INPUT_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        INPUT_PULL_REQUEST: ${{ github.event.pull_request.number }}
        INPUT_HEAD: ${{ github.event.pull_request.head.sha }}
        GH_TOKEN: ${{ inputs.token }}
