title: Splitting Imbalanced Data
author: the Splitting Imbalanced Data maintainers
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", _build]
bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: "off"  # scripts/build.py executes them, and knows when helpers has changed

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  use_repository_button: false
  use_issues_button: false

sphinx:
  config:
    # The whole list, to leave out Jupyter Book's sphinx_thebe, whose script fails on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    copybutton_prompt_text: '>>> |\.\.\. '  # copy an example's code, without prompts or output
    copybutton_prompt_is_regexp: true
    html_theme_options:
      navbar_persistent: []  # with the default, the phone menu does not open
      use_download_button: true
      use_fullscreen_button: false
      home_page_in_toc: true
    napoleon_use_rtype: false
    napoleon_use_param: false
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    nb_merge_streams: true
    myst_heading_anchors: 3
