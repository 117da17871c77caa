"""An experiment's steps, in order, and the stamps that tell which of them to run again."""
