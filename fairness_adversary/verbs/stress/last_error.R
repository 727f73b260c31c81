# R runs this file before an audit, as the variable R_TESTS names it. It notes in a file what kind of
# error stopped the program. R's own message cannot: it is translated, a named condition replaces
# it, and it is the same for FALSE and for the NA of a misspelt column.
if (getRversion() >= "4.0.0") globalCallingHandlers(error = function(condition) {
  kind <- "an error"
  caller <- sys.nframe() - 2  # Beneath this handler lies stop(), and beneath that its caller.
  if (caller > 0 && identical(sys.function(caller), stopifnot)) {
    tested <- sys.frame(caller)$r
    # In place of FALSE, all.equal gives a text.
    is_false <- is.character(tested) || is.logical(tested) && any(!tested, na.rm = TRUE)
    in_library <- isNamespace(topenv(sys.frame(sys.parents()[caller])))
    kind <- if (!is_false) "a condition that is neither TRUE nor FALSE"
      else if (in_library) "a library's false condition"
      else "a false condition"
  }
  cat(kind, file = file.path(Sys.getenv("FAIRNESS_ADVERSARY_SCRATCH"), "last_error"))
})
