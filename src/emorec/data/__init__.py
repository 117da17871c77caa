"""What the steps read and write: inspected clips, folds, lists, features and scores."""
