"""The rows that an agent writes, laid over the tables of a sheet that its author goes on editing."""
