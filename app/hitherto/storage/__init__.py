"""PostgreSQL and Redis: connections, tenant transactions, migrations and the bell."""
