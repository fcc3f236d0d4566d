from django import template

from locator.accounts.roles import may_evaluate

register = template.Library()
register.filter(may_evaluate)
