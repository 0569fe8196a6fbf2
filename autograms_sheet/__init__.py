"""Write a controllable LLM agent as rows in a spreadsheet."""
