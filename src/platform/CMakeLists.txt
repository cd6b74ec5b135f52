driftless_module(platform USES driftless_base)
