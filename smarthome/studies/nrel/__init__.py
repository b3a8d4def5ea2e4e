"""The figures and claims of NREL's paper on transfer between homes."""
