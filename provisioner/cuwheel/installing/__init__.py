"""Apply an InstallPlan to an environment, in one step that happens whole or not at all."""
