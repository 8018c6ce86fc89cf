Answer answer
Barcode[] barcodes
