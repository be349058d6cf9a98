# The overview reads the other chapters' tables, and has nothing to set.
