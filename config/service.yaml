# Settings for the whole service. A service.yaml in SIXPHASE_CONFIG is merged over this file.

retention_days: 90 # finished runs older than this are removed; false keeps them all
