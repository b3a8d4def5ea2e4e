"""The saved studies behind `experiment=`."""
