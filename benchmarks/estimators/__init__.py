"""The Shapley estimators on recorded games, beside shap's and shapiq's. docs/estimators.md has the results."""
