"""The item master: what a site knows about a product by its barcode, from a CSV file or a workbook."""
