"""What branches cost: `python -m tests.bench.branches`."""

from tests.bench.measure import Wire, filled, medians, report, running, synthetic
from tests.support.api import observation

TABLES = ("item", "link", "state", "posting", "embedding", "revision")


def subject(turn):
    return {"subject": f"service{turn * 7 % 200}"}


def main():
    with running() as first, running() as second:
        small, large = filled(*first, 1000), filled(*second, 100_000)
        wires = [Wire(small), Wire(large)]
        forks = [lambda turn, wire=wire: wire.post("/branches", {"id": f"f{turn}"}) for wire in wires]
        report("Fork, 1,000 -> 100,000 claims", *medians(*forks), 1.3)

        def prepare(space, name, size, first_number):
            space.call("branch", {"id": name})
            space.but(branch=name).load(observation(synthetic(first_number + n)) for n in range(size))

        for turn in range(9):
            for space in (small, large):
                prepare(space, f"m{turn}", 100, 10**6 + turn * 10_000)
            prepare(large, f"big{turn}", 1000, 2 * 10**6 + turn * 10_000)
        merges = [(wires[0], "m"), (wires[1], "m"), (wires[1], "big")]
        taken = medians(
            *(lambda t, w=w, name=name: w.post(f"/branches/{name}{t}/merge", {}) for w, name in merges),
            rounds=7,
            warm=2,
        )
        report("Merge of 100 claims, into 1,000 -> 100,000", *taken[:2])
        report("Merge into 100,000, of 100 -> 1,000 claims", *taken[1:])

        deep = large
        for depth in range(8):
            deep.call("branch", {"id": f"d{depth}"})
            (deep := deep.but(branch=f"d{depth}")).add(synthetic(3 * 10**6 + depth, subject=f"service{depth * 7}"))
        on_branch = Wire(deep)
        reads = [lambda turn, wire=wire: wire.post("/recall", subject(turn)) for wire in (wires[1], on_branch)]
        report("Subject recall, main -> depth 8", *medians(*reads), 1.5)

        plain, crowded = Wire(filled(*first, 1000)), Wire(filled(*second, 1000))
        for number in range(10_000):
            crowded.post("/branches", {"id": f"b{number}"})
            crowded.api.branch = f"b{number}"
            crowded.post("/observations", observation(synthetic(4 * 10**6, **subject(number), value=f"v{number}")))
            crowded.api.branch = ""
        plain = Wire(plain.api)
        reads = [lambda turn, wire=wire: wire.post("/recall", subject(turn)) for wire in (plain, crowded)]
        report("Subject recall on main, no branch -> 10,000 that each wrote", *medians(*reads, rounds=1000), 1.1)

    with running() as (deployment, tenant):
        space, counts = tenant.new_space(), []
        for turn in range(10):
            records = [{"id": f"r{n}", "text": f"round {turn} of {n}", "embedding": [1, turn, n]} for n in range(1000)]
            space.purge(before_revision=space.put_records(records=records)["revision"])
            counts.append(sum(deployment.sql(f"SELECT count(*) FROM {table}")[0][0] for table in TABLES))
        print(f"Rows after each round of replacing and purging 1,000 records (receipts aside): {counts}")


if __name__ == "__main__":
    main()
