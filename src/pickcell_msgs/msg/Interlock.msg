# The guard and the pick node each publish one ten times a second, and whenever it changes.

bool moving        # From pick: the arm is under its command.
bool active        # From the guard: pick may start a move.
string stop_id     # From the guard: the stop that is in force, if any. From pick: the stop that a reset has lifted.
string stop_code   # From the guard: the cause, as an outcome_code.
