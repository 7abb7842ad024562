def run(space, *arguments, **options):
    return space.cli(*arguments, "--space", space.space, **options).stdout.strip()


def test_a_users_memory_is_replaced_ended_and_erased(tenant):
    space, ann = tenant.but(space="new"), ("--user", "ann")
    old = run(space, "remember", "Lives in Oslo.", "--valid-from", "2020", *ann)
    new = run(space, "remember", "Lives in Rome.", "--valid-from", "today", *ann)
    assert space.inspect()["state"]["config"]["features"]["semantic_recall"]
    run(space, "replace", new, old, *ann)
    [row] = run(space, "recall", "--all-users").splitlines()[1:]
    assert row.split()[-2:] == [new, "ann"]
    run(space, "correct", new, "superseded", "--reason", "moved", *ann)
    assert space.ids(user_id="ann") == [] and space.ids(user_id="ann", valid_at="2021") == [old]
    assert space.cli("recall", "--space", "new", "--user", "", check=False).returncode == 2
    space.cli("erase", *ann, "--yes", "--no-scrub")
    assert not space.memories(all_users=True)


def test_two_users_can_load_the_same_files(space, tmp_path):
    (table := tmp_path / "facts.csv").write_text("subject,predicate,value\nhome,city,Oslo\n")
    (notes := tmp_path / "notes.md").write_text("Lunch is at noon.")
    (entries := tmp_path / "MEMORY.md").write_text("# Memory\n\n- 2026-01-05: Tea is at four.\n")
    for user in ("ann", "bob"):
        for command in (["import", table], ["ingest", notes], ["memory-md", "import", entries]):
            run(space, *command, "--user", user)
        assert [memory["user_id"] for memory in space.memories(user_id=user).values()] == [user] * 3
    assert "Oslo" in run(space, "memory-md", "export", "--user", "ann") and not space.memories()
