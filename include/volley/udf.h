/* ---- UDF shapes ---- */
