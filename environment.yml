# With this environment active, `python -m scripts.build` builds the book.
# The stored outputs that `make test` checks come from the versions in requirements.txt.
name: splitting-imbalanced-data
channels:
  - conda-forge
dependencies:
  - python=3.11
  - distributed
  - hypothesis
  - imbalanced-learn>=0.14.1
  - ipywidgets
  - joblib>=1.5
  - jupyter-book<2
  - jupyterlab
  - jupytext
  - lightgbm
  - nbclient
  - nbval
  - numpy>=2.0
  - openpyxl>=3.1.5
  - pandas>=2.2
  - pip
  - plotnine>=0.15
  - pooch
  - pyarrow
  - pytest
  - requests
  - scikit-learn>=1.8
  - scipy>=1.14
  - threadpoolctl
  - tqdm
  - pip:
      - python-calamine>=0.12
      - rdata
      - sphinx-mathjax-offline==0.0.2
      - --editable .
