"""Which actions are tools."""

from typing import Any

from hitherto.wire import actions
from hitherto.wire.actions import ACTIONS, Action
from hitherto.wire.base import ForUser

AnyAction = Action[Any, Any]

# The agent set, with the fields that each tool's schema lists. A model reads the schemas in every conversation, so
# they hold only what it has use for. The tools take the other fields of their routes too.
LISTED: dict[AnyAction, str] = {
    actions.REMEMBER: "text subject predicate value kind valid_from replaces only_value expires_at data_subjects",
    actions.RECALL: "query subject kind valid_at include_history limit token_budget",
    actions.BRIEF: "subject kind limit token_budget",
    actions.REPLACE: "id replaces reason",
    actions.OBSERVE: "evidence.id evidence.text assertions.id assertions.subject assertions.predicate "
    "assertions.value assertions.statement assertions.evidence.id assertions.valid_from",
    actions.CORRECT: "id lifecycle reason ended_at",
    actions.ALIAS: "subject aliases",
    actions.FORGET: "assertion_ids evidence_ids",
    actions.OUTCOME: "task_id success used_memory_ids detail",
    actions.GET: "id",
    actions.EXPLAIN: "id",
}
AGENT = list(LISTED)

_TWINS = (actions.PUT_SPACE, actions.FORK_LINEAGE)
# A model could be talked into handing out a key, or into having events sent to a stranger.
_NOT_FOR_MODELS: list[AnyAction] = [actions.CREATE_OWN_KEY, actions.OWN_KEYS, actions.REVOKE_OWN_KEY, actions.OWN_USAGE]
_NOT_FOR_MODELS += [actions.CREATE_WEBHOOK, actions.WEBHOOKS, actions.DELETE_WEBHOOK, actions.DELIVERIES]
_TEXT_DOWNLOADS = (actions.MEMORY_MD,)
EVERYTHING = AGENT + [
    action
    for action in ACTIONS.values()
    if action not in (*AGENT, *_TWINS, *_NOT_FOR_MODELS) and action.grants != "operator" and not action.upload
    if not action.download or action in _TEXT_DOWNLOADS
]

_SHOW_NO_MEMORY = (actions.SPACES,)


def offered(*, everything: bool, bound: bool) -> list[AnyAction]:
    """A server that is bound to an end user has no tool that could reach another's memory."""
    tools = EVERYTHING if everything else AGENT
    return [tool for tool in tools if not bound or issubclass(tool.request, ForUser) or tool in _SHOW_NO_MEMORY]


def needs_space(action: AnyAction) -> bool:
    return "{space}" in action.endpoints[0][1]
