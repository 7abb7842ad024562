"""The checks of an observation that need only the config. Nothing is stored, even for a job, before it has passed."""

from hitherto.wire.claims import Observation
from hitherto.wire.errors import Code
from hitherto.wire.spaces import Config
from hitherto.wire.zones import find_zone


def vet(observation: Observation, config: Config) -> None:
    if len(observation.assertions) > (most := config.max_output_items):
        raise Code.INPUT_TOO_LARGE.at("assertions", f"has more than the space's max_output_items ({most}); split it")
    for index, evidence in enumerate(observation.evidence):
        if evidence.managed and config.processing == "external":
            problem = 'needs a space whose processing is "managed" or "hybrid"'
            raise Code.MANAGED_PROCESSING_DISABLED.at(f"evidence[{index}].managed", problem)
        if evidence.timezone and config.processing != "external" and not find_zone(evidence.timezone):
            problem = "must be a zone such as Europe/Berlin, or an offset such as +01:00"
            raise Code.INVALID_REQUEST.at(f"evidence[{index}].timezone", problem)
