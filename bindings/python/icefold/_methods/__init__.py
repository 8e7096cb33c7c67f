"""The methods of values, by topic. One class has them all: the library checks their types."""
