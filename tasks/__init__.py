"""What there is to do: tasks, the environments that they are played in, and their graders."""
