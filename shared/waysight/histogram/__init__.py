"""The method of Fornaciari et al., "Lightweight Sign Recognition for Mobile Devices"."""
