# Every series is known in advance, though not a car's comings and goings.
name: perfect
