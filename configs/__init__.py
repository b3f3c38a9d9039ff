"""The shipped model configs, installed as the package `ppconfigs`."""
