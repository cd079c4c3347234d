"""What waits for an operator: doubtful results, the pictures behind them, and field enrolments."""
