# Validates the scenes that a change can reach. It expects SceneProof as a submodule in .tools/sceneproof.
sceneproof:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    # The version that the artists use.
    BLENDER_VERSION: "4.5"
    # The history tells what changed.
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: normal
    # The reports on scenes that have not changed.
    SCENEPROOF_CACHE: .sceneproof-cache
  cache:
    # A merge request must not leave verdicts for another, or for the default branch.
    key: sceneproof-$CI_MERGE_REQUEST_IID
    paths: [.sceneproof-cache/]
    when: always
  before_script:
    - apt-get update
    - apt-get install -y git-lfs libegl1 libgl1 libgl1-mesa-dri libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1
    - pip install "bpy==$BLENDER_VERSION.*" ./.tools/sceneproof
  script:
    - |
      since=${CI_MERGE_REQUEST_DIFF_BASE_SHA:-$CI_COMMIT_BEFORE_SHA}
      status=0
      # Nor may a commit bring its own.
      git ls-files -z -- "$SCENEPROOF_CACHE" | xargs -0 rm -f --
      # A first push or a scheduled run has nothing to start from, and validates everything.
      if git cat-file -e "$since^{commit}" 2>/dev/null; then
        sceneproof diff "$since..." --html .reports/approved.html --markdown .reports/approved.md || status=$?
      else
        since=
      fi
      sceneproof validate . ${since:+--changed-since "$since"} \
        --html .reports/report.html --junit .reports/report.xml --markdown .reports/report.md || status=$?
      exit "$status"
  artifacts:
    when: always
    expose_as: SceneProof
    paths: [.reports/]
    reports:
      junit: .reports/report.xml
