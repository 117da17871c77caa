"""Reading experiments and feature sets from conf/."""
