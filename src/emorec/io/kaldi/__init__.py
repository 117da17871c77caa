"""Kaldi's data directories. Its archives and GMMs are `io.archives` and `io.kaldi_gmm`."""
