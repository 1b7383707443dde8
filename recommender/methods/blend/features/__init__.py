"""The feature groups, one in each module. See `base.FeatureGroup` for how to write one."""
