"""The stored records: the database, its journal, the outbox and the exports."""
