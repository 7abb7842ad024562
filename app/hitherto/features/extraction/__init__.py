"""Drawing claims from evidence, and judging them, with a language model. It proposes; the rules decide."""
