"""Where jobs run: on this machine, on Slurm, or through a site's own runner."""
