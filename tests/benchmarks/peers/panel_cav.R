# Writes msm's visits of heart transplant patients, whose licence keeps them out of this repository.
# Usage: Rscript panel_cav.R OUT.csv
visits <- with(msm::cav, data.frame(id = PTNUM, time = years, state, entry_age = ave(age, PTNUM, FUN = min),
                                    donor_age = dage, rejections = cumrej))
write.csv(visits, commandArgs(TRUE)[1], row.names = FALSE)
