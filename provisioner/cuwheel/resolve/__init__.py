"""Choose variants and dependencies, and make an InstallPlan of them."""
