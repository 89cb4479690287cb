from spanwise.core.labels import EVERY_LABEL as EVERY_LABEL
