"""The stories of each platform but ParallelCluster."""
