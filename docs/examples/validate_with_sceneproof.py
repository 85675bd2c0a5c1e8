"""A Pyblish validator. Put it on PYBLISHPLUGINPATH. It judges the saved file that the host names."""

import pyblish.api

import sceneproof


class ValidateWithSceneProof(pyblish.api.ContextPlugin):
    order = pyblish.api.ValidatorOrder
    label = "SceneProof"

    def process(self, context: pyblish.api.Context) -> None:
        (result,) = sceneproof.export_check(context.data["currentFile"], format="glb").files
        for finding in result.findings:
            log = getattr(self.log, finding.severity)
            log("%s: %s %s", finding.object or "Scene", finding.message, finding.fix)
        if result.status != "passed":
            raise pyblish.api.ValidationError(result.error or "SceneProof found errors; see the log.")
