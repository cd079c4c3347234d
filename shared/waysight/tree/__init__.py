"""The methods of Gui et al., "Mobile Visual Recognition on Smartphones", with ORB for SURF."""
