<?xml version="1.0" encoding="UTF-8"?>
<quiz>
{% for category, questions in categories.items() %}
<question type="category"><category><text>$course$/gdlab/{{ category.lesson }}/{{ category.exercise | replace("/", "//") }}{{ category.suffix }}</text></category></question>
{% for question in questions %}
<question type="{{ 'multichoice' if question.tolerance is none else 'numerical' }}">
  <name><text>{{ category.exercise }}{{ category.suffix }}, variant {{ loop.index }}</text></name>
  <questiontext format="html"><text>{{ question.text }}</text></questiontext>
  <defaultgrade>1</defaultgrade>
  {% if question.tolerance is none %}
  <single>true</single>
  <shuffleanswers>true</shuffleanswers>
  <answernumbering>abc</answernumbering>
  {% endif %}
  {% for answer in [question.correct] + question.wrong %}
  <answer fraction="{{ 100 if loop.first else 0 }}"{% if question.tolerance is none %} format="html"{% endif %}>
    <text>{{ answer.value }}</text>
    {% if question.tolerance is not none %}
    <tolerance>{{ question.tolerance }}</tolerance>
    {% endif %}
    <feedback format="html"><text>{{ answer.feedback }}</text></feedback>
  </answer>
  {% endfor %}
</question>
{% endfor %}
{% endfor %}
</quiz>
