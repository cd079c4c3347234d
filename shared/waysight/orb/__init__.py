"""ORB extraction, a stage a module. Every stage gives the same bits on ARM and x86."""
