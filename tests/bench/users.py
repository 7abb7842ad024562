"""One user's recall, alone and among many: `python -m tests.bench.users USERS CLAIMS_OF_EACH_OTHER`."""

import sys
from random import Random

from tests.bench.measure import Wire, medians, report, running, words
from tests.support.api import claim, observation

PREDICATES = 20
MEASURED = 100  # claims of the user who asks


def memory_of(user, count):
    """Every user has the same subject and predicates, and draws on the same words."""
    claims = []
    for number in range(count):
        statement = words(Random(user * count + number), 8)
        slot = {"subject": "user", "predicate": f"p{number % PREDICATES}", "statement": statement}
        claims.append(
            claim(f"{user}-{number}", f"v{number}", 10**12 + number, evidence=[{"id": f"ev-{user}-0"}], **slot)
        )
    return {"evidence": observation(claims[0])["evidence"], "assertions": claims, "user_id": f"user{user}"}


def main(users=10_000, each=100):
    config = {"predicates": [{"name": f"p{number}", "cardinality": "many"} for number in range(PREDICATES)]}
    with running() as first, running() as second:
        wires = []
        for (deployment, tenant), count in [(first, 1), (second, users)]:
            space = tenant.new_space(**config)
            for start in range(0, count, 500):
                some = range(start, min(start + 500, count))
                space.load((memory_of(user, each if user else MEASURED) for user in some), skip_invalid=True)
            deployment.sql("VACUUM")
            wires.append(Wire(space))
        for what, path, body in [
            ("Recall by words", "/recall", lambda turn: {"query": words(Random(turn), 4), "limit": 10}),
            ("Recall by subject", "/recall", lambda _: {"subject": "user", "limit": 10}),
            ("Recall of everything", "/recall", lambda _: {"limit": 10}),
            ("Brief", "/brief", lambda _: {}),
        ]:
            works = [lambda turn, w=wire, p=path, b=body: w.post(p, b(turn) | {"user_id": "user0"}) for wire in wires]
            report(f"{what}, alone -> among {users} users of {each} claims", *medians(*works), 1.5)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
