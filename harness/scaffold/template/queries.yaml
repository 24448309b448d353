# Questions for `harness analyze --query ID`. Each needs a whole series or panel, so that no single
# page has the answer. `findings` is optional: it names results, so that runs can be compared.
queries:
  - id: macro_china_japan
    prompt: >-
      Using annual GDP in current US dollars from 1960 to 2023, find every year in which China's
      economy was larger than Japan's. When did its present lead begin, and how wide was it in 2023?
    findings:
      - first year of the present lead
      - number of years in the lead
      - ratio of China to Japan in 2023

  - id: housing_us_prices_rents
    prompt: >-
      Compare US house prices (the national Case-Shiller index) with rents (CPI, rent of primary
      residence), as annual averages from 2000 to 2023. In how many years did prices grow faster
      than rents? How long was the longest such streak, and when did the ratio of the two peak?
    findings:
      - years in which prices outgrew rents
      - longest streak in years
      - year of the highest price-to-rent ratio

  - id: energy_wind_solar_coal
    prompt: >-
      For Germany, Poland, Spain and the United Kingdom, find the first year since 2000, if any, in
      which wind and solar together generated more electricity than coal. Which of the four cut
      coal's share of generation by the most percentage points from 2010 to 2023?
    findings:
      - crossover year in Germany
      - crossover year in Spain
      - crossover year in the United Kingdom
      - largest fall in the share of coal
