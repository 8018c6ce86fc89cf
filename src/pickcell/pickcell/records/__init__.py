"""The stored records: the database, its journal, their recovery, the outbox and the exports."""
